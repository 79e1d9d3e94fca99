"""footfall record --samples, and what is made of its recordings."""

import gzip
import json
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

PPROF_SCHEMA = "/usr/share/gocode/src/github.com/google/pprof/proto/profile.proto"


def record(footfall, *arguments, name="footfall.ffr", **options):
    footfall("record", "--samples", "-o", name, *arguments, **options)
    return name


def test_a_known_split_gives_that_split(footfall, profile, split, user, line_of):
    found = profile(record(footfall, "--", split, wrapper=user))
    assert found.function("heavy")["total"] / found.function("light")["total"] == pytest.approx(3, rel=0.15)
    assert (found["weight_unit"], found["total_weight"]) == ("ns", found["samples"] * 1_000_000)
    assert 300 < found["samples"] < 500 and found.function("main")["total"] > 0.97 * found["total_weight"]
    assert found["lines"][0]["line"] == line_of("split.c", "the hot line")
    assert [found["inlined"][0][key] for key in ("name", "function")] == ["burn", "heavy"]
    assert (footfall.folder / "footfall.ffr").stat().st_size < found["samples"] * 100


@pytest.mark.parametrize("compiler, flags", [("gcc", ()), ("clang", ()), ("gcc", ("-static",))])
def test_stacks_are_right_without_frame_pointers(footfall, folded, profile, program, compiler, flags):
    stacks = folded(record(footfall, "--", program("split.c", *flags, compiler=compiler), "shapes"))
    for shape, milliseconds in ((r"_start;.*;main;shapes;(recurse;){6}both;heavy;burn", 60),
                                (r"_start;.*;shapes;\w*qsort.*;compare;light;burn", 40),
                                (r"_start;.*;shapes;\w+;.*handler;heavy;burn", 30),
                                (r"_start;.*;main;shapes;both;heavy;burn", 60),
                                (r"\w*clone3?;start_thread;worker;both;light;burn", 20)):
        assert sum(weight for stack, weight in stacks.items() if re.match(shape, stack)) > 0.6e6 * milliseconds, shape
    assert sum(weight for stack, weight in stacks.items() if stack.startswith("[cut stack]")) <= 2e6
    threads = profile("footfall.ffr")["threads"]
    assert len({row["pid"] for row in threads}) == 2 and "worker" in {row["name"] for row in threads}


def test_a_stripped_programs_functions_are_still_told_apart(footfall, profile, split):
    subprocess.run(["strip", split, "-o", footfall.folder / "app.1"], check=True)
    symbols = subprocess.run(["nm", split], check=True, capture_output=True, text=True).stdout
    heavy, light = (f"[{int(re.search(f'(.*) t {name}', symbols)[1], 16):#x} in app.1]"
                    for name in ("heavy", "light"))
    assert list(profile(record(footfall, "--", "./app.1", 4)).by_name())[:2] == [heavy, light]
    assert "  jnz " in footfall("report", "footfall.ffr", "--annotate", heavy).stdout


def test_code_that_a_jit_compiler_lists_has_its_names(footfall, profile, split):
    found = profile(record(footfall, "--", split, "jit"))
    Path(f"/tmp/perf-{found['threads'][0]['pid']}.map").unlink()
    assert found["functions"][0]["name"] == "made up: loop" and found.function("main")["total"] > 0


def test_jit_code_that_takes_older_codes_address_has_its_own_name(footfall, profile, split):
    found = profile(record(footfall, "--", split, "jit", "replaces"))
    Path(f"/tmp/perf-{found['threads'][0]['pid']}.map").unlink()
    assert found.function("made up: later loop")["self"] > 0.1 * found["total_weight"]


def test_stacks_go_on_past_a_linkers_stub(footfall, profile, split):
    fits_any_ring = ("--stack-bytes", "1K")
    found = profile(record(footfall, "-e", "page-faults", "--period", 1, *fits_any_ring, "--", split, "stubs"))
    assert {call["name"]: call["weight"] for call in found.function("[plt]")["callers"]}["stubs"] >= 100


def test_a_stack_that_is_deeper_than_its_copy_is_marked(footfall, profile, split):
    found = profile(record(footfall, "--stack-bytes", "8K", "--", split, "deep"))
    assert found.function("[cut stack]")["total"] > 0.9 * found["total_weight"] and "--stack-bytes" in found.said
    found = profile(record(footfall, "--stack-bytes", "63K", "--", split, "deep"))
    assert found.function("main")["total"] > 0.9 * found["total_weight"]


def test_every_nth_event_gives_a_sample(footfall, profile, split, user):
    found = profile(record(footfall, "-e", "page-faults", "--period", 100, "--", split, "faults", wrapper=user))
    assert found.function("many_faults")["self"] == pytest.approx(30_000, abs=300)
    assert found.function("few_faults")["self"] == pytest.approx(10_000, abs=300)


@pytest.mark.parametrize("is_old", [False, True])
def test_each_function_gets_its_own_counts(footfall, profile, program, split, is_old):
    preload = {"LD_PRELOAD": program("old_kernel.c", "-shared", "-fPIC")} if is_old else {}
    record(footfall, "--counters", "page-faults,task-clock", "--", "sh", "-c", '"$0" faults slowly; true', split,
           env=preload)
    found = profile("footfall.ffr", "--event", "page-faults")
    assert found["total_weight"] == pytest.approx(40_000, rel=0.1) and (not is_old or "estimates" in found["notes"][0])
    assert found.function("many_faults")["total"] > 24_000 and found.function("heavy")["total"] < 3000
    assert found.function("heavy")["counters"]["task-clock"] > 15e6


def test_what_brief_processes_do_is_not_passed_over_in_silence(footfall, profile):
    found = profile(record(footfall, "--frequency", 500, "--counters", "page-faults", "--", "sh", "-c",
                           "for i in $(seq 400); do /bin/true; done"))
    assert found["counters"][0]["total"] > 400 * 30
    assert found.function("[not sampled]")["counters"]["page-faults"] > 1000
    assert "has no samples" in found.said + "".join(found["notes"])


def test_profiles_are_added_up_only_if_they_are_alike(footfall, profile, split):
    plain = record(footfall, "--", split, 1)
    counted = record(footfall, "--counters", "faults", "--", split, 1, name="b")
    assert profile(plain, plain)["samples"] == 2 * profile(plain)["samples"]
    assert "cannot be added up" in footfall("report", plain, counted, status=1).stderr


def test_a_binary_without_a_build_id_that_is_written_over_is_doubted(footfall, profile, program):
    script = 'cp "$0" app; ./app 2; cp "$1" app; ./app 2'
    builds = [program("split.c", "-Wl,--build-id=none", level) for level in ("-O1", "-O2")]
    assert "was replaced" in profile(record(footfall, "--", "sh", "-c", script, *builds)).said


def test_stacks_go_on_through_the_call_that_starts_a_thread(footfall, folded, split):
    stacks = folded(record(footfall, "--frequency", 20_000, "--counters", "faults", "--", split, "threads"))
    in_call = {stack: weight for stack, weight in stacks.items() if re.search("kernel_clone|copy_process", stack)}
    if not in_call:
        pytest.skip("the kernel may not be sampled here")
    assert all(";main;" in stack for stack in in_call)


def test_a_real_pmu_gives_each_function_its_instructions_per_cycle(footfall, profile, split, pmu):
    found = profile(record(footfall, "-e", "cycles:u", "--counters", "instructions:u", "--", split))
    assert 0.1 < found.function("heavy")["derived"]["instructions_per_cycle"] < 8


def test_kernel_frames_show_where_they_are_allowed(footfall, profile, split, user):
    found = profile(record(footfall, "--", split, "faults", wrapper=user))
    in_kernel = sum(row["self"] for row in found["functions"] if row["module"] == "[kernel]")
    assert (in_kernel == 0) == found["user_only"] == ("user mode" in footfall("report", "footfall.ffr").stdout)
    assert found.function("many_faults")["total"] >= in_kernel / 2


@pytest.mark.parametrize("event", ["cpu-clock:u", "task-clock:u", "cpu-clock:uP", "page-faults:upp"])
def test_a_trigger_can_be_for_user_mode_only(footfall, profile, split, user, event):
    found = profile(record(footfall, "-e", event, "--", split, "faults", wrapper=user))
    assert found["user_only"] and found.function("main")["total"] > 0 and "unsampled" not in found.losses
    assert "[kernel]" not in {row["module"] for row in found["functions"]}


def test_a_timer_can_be_for_kernel_mode_only(footfall, profile, split):
    if profile(record(footfall, "--", "true"))["user_only"]:
        pytest.skip("the kernel may not be sampled here")
    found = profile(record(footfall, "-e", "cpu-clock:k", "--", "sh", "-c", '"$0" faults; "$0" 4', split))
    assert {row["module"] for row in found["functions"] if row["self"]} == {"[kernel]"}
    assert "unsampled" not in found.losses and "it was in user mode" in "".join(found["notes"])


@pytest.mark.parametrize("ending", ["exit", "signal", "command"])
def test_attaching(footfall, profile, split, ending):
    arguments = {"exit": ["waits"], "signal": ["999"], "command": ["999"]}[ending]
    with subprocess.Popen([split, *arguments], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as target:
        command = ["--", "sleep", "0.5"] if ending == "command" else []
        try:
            with footfall.start("record", "--samples", "--attach", target.pid, *command) as recorder:
                while not (footfall.folder / "footfall.ffr").exists() and recorder.poll() is None:
                    time.sleep(0.01)
                target.stdin.close()
                if ending == "signal":
                    time.sleep(0.5)
                    recorder.send_signal(signal.SIGTERM)
                assert recorder.wait(60) == 0 and (target.poll() is None) == (ending != "exit")
        finally:
            target.kill()
    found = profile("footfall.ffr")
    assert found.report["metadata"]["command"] == [str(split), *arguments]
    assert found.function("main")["total"] > 30e6 and ("worker" in found.by_name("total")) == (ending == "exit")


def test_samples_that_find_no_room_are_counted(footfall, profile, split):
    found = profile(record(footfall, "-e", "page-faults", "--period", 1, "--", "sh", "-c",
                           'kill -STOP $PPID; "$0" faults; kill -CONT $PPID', split))
    assert found.losses["lost-samples"] > 30_000 and 40_000 < found.losses["lost-samples"] + found["samples"] < 41_000


@pytest.mark.parametrize("arguments, words", [
    (["-e", "cylces"], "cpu-clock"), (["--counters", "L1.misses"], "cannot count 'L1.misses'"),
    (["--counters", "task-clock:u"], "count in both modes"), (["-e", "cpu-clock:G"], "of perf's modifiers"),
    (["--period", 5], "10000"), (["--frequency", "1G"], "at most"), (["--attach", 2**30], "no process"),
    (["--memory"], "do not combine"), (["--limit", 5], "--memory"), (["-e", "cycles,instructions"], "--counters")])
def test_what_cannot_work_is_refused_before_anything_runs(footfall, arguments, words):
    assert words in footfall("record", "--samples", *arguments, "--", "touch", "ran", status=125).stderr
    assert list(footfall.folder.iterdir()) == []


def test_a_trigger_that_the_machine_lacks_is_refused_with_others(footfall, no_pmu):
    said = footfall("record", "--samples", "-e", "cycles", "--", "true", status=125).stderr
    assert "has no PMU" in said and "page-faults" in said


def test_annotation_needs_the_very_binary(footfall, profile, program, split):
    shutil.copy(split, footfall.folder / "app")
    text = footfall("report", record(footfall, "--", "./app", 3), "--annotate", "heavy").stdout
    assert re.search(r"// the hot line\n(.*\n){0,6} +\d+\.\d% +[0-9a-f]+  [a-z]+ ", text)
    assert "annotate heavy" in footfall("report", "footfall.ffr", "--annotate", "burn", status=1).stderr
    shutil.copy(program("split.c", "-O1"), footfall.folder / "app")
    found = profile("footfall.ffr", "--annotate", "heavy")
    instructions = found["annotated"][0]["instructions"]
    assert {one["text"] for one in instructions} == {""} and "another build" in found["notes"][0]
    assert sum(one["self"] for one in instructions) == found.function("heavy")["self"]


def test_diff_compares_profiles_of_one_event(footfall, split):
    old, new = (record(footfall, "--", split, rounds, name=f"{rounds}.ffr") for rounds in (2, 8))
    first = json.loads(footfall("diff", old, new, "--format", "json").stdout)["sampled_functions"][0]
    assert (first["name"], first["may_be_chance"]) == ("heavy", False)
    assert first["new"]["self"] / first["old"]["self"] == pytest.approx(4, rel=0.3)
    footfall("diff", old, new, "--fail-above", "total_weight=100", status=3)
    faults = record(footfall, "-e", "page-faults", "--", split, "faults")
    assert "sampled on page-faults" in footfall("diff", old, faults, "--fail-above", "total_weight=0", status=3).stderr


def test_pprof_is_read_by_protoc_with_its_own_schema(footfall, folded, split):
    record(footfall, "--counters", "page-faults", "--", split, "shapes")
    footfall("convert", "footfall.ffr", "--to", "pprof", "-o", "out")
    message = gzip.decompress((footfall.folder / "out").read_bytes())
    text = subprocess.run(["protoc", "--decode=perftools.profiles.Profile", "-I/", PPROF_SCHEMA], check=True,
                          input=message, capture_output=True).stdout.decode()
    assert not re.search(r"(?m)^ *\d+[: ]", text)  # no unknown field

    def messages(kind):
        return re.findall(rf"(?ms)^{kind} {{\n(.*?)^}}", text)

    def numbers(message, field):
        return [int(number) for number in re.findall(rf"\b{field}: (\d+)", message)]

    strings = re.findall(r'(?m)^string_table: "(.*)"', text)
    names = {numbers(one, "id")[0]: strings[numbers(one, "name")[0]] for one in messages("function")}
    frames = {numbers(one, "id")[0]: [names[i] for i in numbers(one, "function_id")] for one in messages("location")}
    assert [strings[numbers(one, "type")[0]] for one in messages("sample_type")] == [
        "samples", "cpu-clock", "page-faults"]
    stacks = {}
    for sample in messages("sample"):
        stack = ";".join(reversed([name for i in numbers(sample, "location_id") for name in frames[i]]))
        stacks[stack] = stacks.get(stack, 0) + numbers(sample, "value")[1]
    assert {stack: weight for stack, weight in stacks.items() if weight} == folded("footfall.ffr")


def test_the_first_recordings_of_samples_still_open(footfall, profile, folded):
    stored = footfall.root / "tests" / "data"
    assert profile(stored / "version-1-samples.ffr") == profile(stored / "made-up-xctrace.xml")
    assert folded(stored / "version-1-samples.ffr") == {"main;solve": 3_000_000, "main;0x100004000": 1_000_000}
    (footfall.folder / "cut.ffr").write_bytes((stored / "version-1-samples.ffr").read_bytes()[:-20])
    assert profile("cut.ffr")["samples"] == 3 and "cut-file" in profile("cut.ffr").losses
