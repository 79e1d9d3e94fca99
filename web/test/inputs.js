// The reports that the tests look at. Each is a function that has the built footfall make it, once, in every format.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const build = process.env.FOOTFALL_BUILD ?? path.join(root, "build");
export const MARKUP = "</script><img src=x onerror=alert(1)><!--<script>";
const CACHES = ["--cache", "L1=32K:8,L2=1M:16,L3=32M:16"];
const tool = path.join(build, "bin/footfall");
const folder = fs.mkdtempSync(path.join(os.tmpdir(), "footfall-page-"));
process.on("exit", () => fs.rmSync(folder, { recursive: true }));

// A page keeps some variables, so it gets none of this machine's.
const options = (env) => ({ cwd: folder, env: { PATH: "/usr/bin:/bin", OMP_MADE_UP: MARKUP, ...env }, stdio: "pipe" });
const run = (program, ...words) => execFileSync(program, words, options());
const write = (name, text) => fs.writeFileSync(path.join(folder, name), text);
const read = (name) => fs.readFileSync(path.join(folder, name), "utf8");
const example = (name) => path.join(build, "examples", name);
export const sourceOf = (name) => fs.readFileSync(path.join(root, name), "utf8").split("\n");
let reports = 0;

// `wordsOf` prepares the input, and returns footfall's command without any outputs.
export function input(wordsOf, { status = 0, env } = {}) {
  let made;
  return () => {
    if (made) return made;
    const [command, ...words] = wordsOf();
    const name = `report-${++reports}`;
    const outputs = ["html", "json", "txt"].flatMap((suffix) => ["-o", `${name}.${suffix}`]);
    const done = spawnSync(tool, [command, ...outputs, ...words], options(env));
    assert.equal(done.status, status, done.stderr.toString());
    return (made = { html: path.join(folder, `${name}.html`), json: JSON.parse(read(`${name}.json`)),
      text: read(`${name}.txt`) });
  };
}

function compiled(file, source, ...flags) {
  const { name, ext } = path.parse(file);
  write(file, source);
  run(ext === ".c" ? "gcc" : "g++", "-g", "-O1", "-pthread", file, "-o", name, ...flags);
  return `./${name}`;
}

function madeUp(kind, ...words) {
  run("/usr/bin/python3", "-B", path.join(root, "web/test/made_up_inputs.py"), kind, ...words);
  return kind;
}

function recorded(name, ...words) {
  const done = fs.existsSync(path.join(folder, name)) ? { status: 0 }
    : spawnSync(tool, ["record", "-o", name, ...words], options());
  const said = done.stderr?.toString();
  if (done.status !== 0 && /perf_event/.test(said)) throw Object.assign(new Error(said), { isUnavailable: true });
  assert.equal(done.status, 0, said);
  return name;
}

const blurred = () => recorded("blur.ffr", "--", example("blur"));
export const blur = input(() => ["report", blurred(), ...CACHES]);
export const basic = input(() => ["report", blurred(), ...CACHES, "--basic"]);
export const estimate = input(() => ["report", blurred(), ...CACHES, "--estimate", "0.05"]);
export const fields = input(() =>
  ["report", recorded("fields.ffr", "--", example("low-line-use-slow")), ...CACHES, "--what-if", "split Particle charge"]);
export const quick = input(() => ["run", ...CACHES, "--quick", "--", example("pointer-chasing-slow"), "6"]);
export const regions = input(() => ["run", ...CACHES, "--icache", "32K:8", "--", example("regions")]);
export const script = input(() => ["run", ...CACHES, "--", "sh", "-c", "/bin/true; /bin/true; true"]);

export const damaged = input(() => {
  write("t.csv", "1,0x40,R,8\n2,oops,R,8\n");
  return ["report", "t.csv"];
});

export const phases = input(() => ["run", ...CACHES, "--", compiled("phases.c", `
  static volatile long small[1 << 13], large[1 << 17], medium[1 << 15];  // 64 KiB, 1 MiB and 256 KiB
  #define SWEEP(a) for (long i = 0; i < 1 << 21; i++) (void)a[i % (sizeof a / 8)]
  int main(void) { SWEEP(small); SWEEP(large); SWEEP(medium); }`)]);

// Thread n uses 64 KiB times n + 1, and all of them write neighbouring words.
export const twelveThreads = input(() => ["run", ...CACHES, "--", compiled("twelve.c", `#include <pthread.h>
  #include <stdlib.h>
  static volatile long hits[16] __attribute__((aligned(128)));
  static pthread_barrier_t all;
  static void* work(void* number) {
    const long me = (long)number, lines = 1024 * (me + 1);
    volatile long* mine = calloc(lines, 64);
    pthread_barrier_wait(&all);
    for (long i = 0; i < 200000; i++) hits[me] = mine[i % lines * 8];
    pthread_barrier_wait(&all);
    return 0;
  }
  int main(void) {
    pthread_t thread;
    pthread_barrier_init(&all, 0, 12);
    for (long i = 1; i < 12; i++) pthread_create(&thread, 0, work, (void*)i);
    work(0);
  }`)]);

export const templates = input(() => ["run", ...CACHES, "--", compiled("templates.cpp", `#include <map>
  #include <string>
  #include <vector>
  template <class T> __attribute__((noinline)) T sum_all(const volatile T* all, long count) {
    T sum = 0; for (long i = 0; i < count; i++) sum += all[i]; return sum;
  }
  template <class Key> __attribute__((noinline)) void fill(std::map<Key, std::vector<std::string>>& all) {
    for (int i = 0; i < 3000; i++) all[i % 500].push_back("text");
  }
  static char room[1 << 20];
  int main() {
    std::map<int, std::vector<std::string>> a;
    std::map<long, std::vector<std::string>> b;
    fill(a), fill(b);
    return sum_all((short*)room, 50000) + sum_all((int*)room, 70000) + sum_all((long*)room, 90000);
  }`)]);

export const libraryFault = input(() => ["run", ...CACHES, "--", compiled("library.cpp", `#include <numeric>
  struct Record { long key; char more[4088]; };
  static Record all[2048];
  struct Keys {
    long* at;
    long& operator*() const { return *at; }
    void operator++() { at += sizeof(Record) / sizeof(long); }
    bool operator!=(Keys other) const { return at != other.at; }
  };
  int main(int count, char**) {
    long sum = all[count].key = 0;
    for (int i = 0; i < 200; i++) { asm volatile("" : : "r"(all) : "memory");
      sum += std::accumulate(Keys{&all[0].key}, Keys{&all[2047].key}, 0L);
    }
    return sum;
  }`)]);

export const MARKED_FILE = "<img src=x onerror=alert(2)>.c";
export const marked = input(() => {
  write("notes.txt", "a made-up secret\n");
  write(MARKED_FILE, `volatile long cells[1 << 16] __asm__("\\"<img src=x onerror=alert(3)>\\"");
    int main(void) {
      for (int i = 0; i < 1 << 16; i++) cells[i] = i;  // ${MARKUP}
      #line 1 "notes.txt"
      for (int i = 0; i < 1 << 16; i++) cells[i] = i;
    }`);
  run("clang", "-g", "-O1", MARKED_FILE, "-o", "marked");
  return ["run", "--", "./marked", MARKUP];
});

// More long names than a page has room for. The function that writes most hardly stalls.
export const crowded = input(() => {
  const names = Array.from({ length: 2500 }, (_, i) => `f${i}_${"long".repeat(400)}`);
  return ["run", ...CACHES, "--", compiled("crowded.c", `#include <pthread.h>
    ${names.map((name) => `long v${name}[8]; void ${name}(void) { v${name}[0]++; }`).join("\n")}
    void only_writes(void) { volatile long cell; register int i = 0; while (i++ < 50000) cell = 0; }
    void* work(void* unused) {
      for (int i = 0; i < 10; i++) { ${names.map((name) => `${name}();`).join("\n")} }
      return unused;
    }
    int main(void) {
      pthread_t threads[12];
      for (int i = 0; i < 12; i++) pthread_create(&threads[i], 0, work, 0);
      for (int i = 0; i < 12; i++) pthread_join(threads[i], 0);
      only_writes();
    }`, "-O0")];
});

export const ranks = input(() => ["report", ...[0, 1, 2].map((rank) => {
  run("env", `PMI_RANK=${rank}`, tool, "record", "-o", "job.%r.ffr", "--", "seq", String(1000 * 3 ** rank));
  return `job.${rank}.ffr`;
})]);

export const repeats = input(() =>
  ["stat", "-e", `page-faults,task-clock,${MARKUP.replaceAll("/", "")}`, "--repeat", "3", "--", example("regions")]);

// A preloaded library stands in for a processor's counters: the clock counts for cycles, and page faults for the others.
export const hardware = input(() => ["stat", "-e", "cycles:u,instructions:u,branches:u,branch-misses:u", "--",
  example("regions")], { env: { get LD_PRELOAD() {
  return compiled("pmu.c", `#define _GNU_SOURCE
    #include <dlfcn.h>
    #include <linux/perf_event.h>
    #include <sys/syscall.h>
    long syscall(long number, struct perf_event_attr* asked, long b, long c, long d, long e, long f) {
      struct perf_event_attr event;
      if (number == SYS_perf_event_open && asked->type == PERF_TYPE_HARDWARE) {
        event = *asked;
        event.type = PERF_TYPE_SOFTWARE;
        event.config = asked->config == PERF_COUNT_HW_CPU_CYCLES ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_PAGE_FAULTS;
        asked = &event;
      }
      return ((long (*)(long, ...))dlsym(RTLD_NEXT, "syscall"))(number, asked, b, c, d, e, f);
    }`, "-shared", "-fPIC");
} } });

const instruments = (name, ...words) => input(() => {
  const xml = sourceOf("tests/data/made-up-xctrace.xml").join("\n");
  write(name, xml.replace("Main Thread", MARKUP.replaceAll("<", "&lt;")));
  return ["report", name, ...words];
});
export const smallProfile = instruments("small.xml");
export const annotated = instruments("annotated.xml", "--annotate", "solve");

// More functions and paths than a page has room for. `scattered` has 4% of the weight, on the lightest paths of all;
// `allocate` has 34 callers; and `main` has no samples of its own.
export const largeProfile = input(() => {
  let ids = 2;
  const known = new Map();
  const frame = (name) => (known.has(name) ? `<frame ref="${known.get(name)}"/>`
    : `<frame id="${known.set(name, ++ids).get(name)}" name="${name}" addr="0x${(4096 + 16 * ids).toString(16)}"/>`);
  const row = (weight, ...names) => `<row>${ids > 2 ? '<thread ref="1"/>' : '<thread id="1"><tid>7</tid></thread>'}` +
    `<weight>${weight}</weight><backtrace>${[...names, "main"].map(frame).join("")}</backtrace></row>`;
  const long = (i) => `pass_${i}_${"of_the_compiler_".repeat(8)}`;
  const rows = [
    ...Array.from({ length: 18000 }, (_, i) => row(1000, long(i), long(i % 997), long(i % 89), long(i % 1009), long(i))),
    ...Array.from({ length: 34 }, (_, i) => row(35_294, "allocate", `caller_${i}`)),
    ...Array.from({ length: 8000 }, (_, i) => row(100, "scattered", long(i % 83), long(i))),
  ];
  write("large.xml", `<?xml version="1.0"?>\n<trace-query-result><node><schema name="time-profile">${
    ["thread", "weight", "stack"].map((name) => `<col><mnemonic>${name}</mnemonic></col>`).join("")
  }</schema>${rows.join("\n")}</node></trace-query-result>`);
  return ["report", "large.xml"];
});

export const accesses = input(() => ["report", madeUp("accesses", path.join(folder, compiled("app.c", `
  volatile long counts[8] __attribute__((aligned(64))) = {1};
  __attribute__((noinline)) void bump(void) { counts[0]++; }
  int main(void) { bump(); }`, "-no-pie")))]);

export const twoThreads = input(() => ["report", madeUp("two_threads", MARKUP)]);
export const onlyCalls = input(() => ["report", madeUp("only_calls")]);
export const manyThreads = input(() => ["report", madeUp("many_threads", "17000")]);

// Four threads sleep while they hold one lock, under a shell that starts other processes too.
export const queue = input(() => ["report", recorded("queue.ffr", "--timeline", "--samples", "--", "sh", "-c",
  `/bin/true; ${compiled("queue.c", `#include <pthread.h>
  #include <unistd.h>
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  __attribute__((noinline)) void crunch(void) { for (volatile int i = 0; i < 500000; i++) continue; }
  __attribute__((noinline)) void log_item(void) { usleep(30000); }
  __attribute__((noinline)) void* work(void* unused) {
    for (int i = 0; i < 4; i++) {
      pthread_mutex_lock(&lock);
      crunch(), log_item();
      pthread_mutex_unlock(&lock);
    }
    return unused;
  }
  int main(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, work, 0);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
  }`)}; true`)]);

export const relay = input(() => {
  const library = path.join(build, "lib");
  run("gcc", "-g", "-O1", "-pthread", "-finstrument-functions", path.join(root, "tests/programs/relay.c"), "-o", "relay",
    `-I${path.join(root, "include")}`, `-L${library}`, `-Wl,-rpath,${library}`, "-lfootfall");
  return ["report", recorded("relay.ffr", "--timeline", "--", "./relay")];
});

export const spinning = input(() => {
  run("gcc", "-g", "-O1", "-pthread", path.join(root, "tests/programs/spinning.c"), "-o", "spinning");
  return ["run", ...CACHES, "--", "./spinning", "flag"];
});

// The recorder also writes what it saw as Intel PT, in simple-pt's files.
function flows() {
  if (!fs.existsSync(path.join(folder, "flows")))
    run("g++", "-O2", "-g", "-std=c++20", path.join(root, "tests/programs/flows.cpp"), "-o", "flows");
  return recorded("flows.ffr", "--branches", "--engine", "valgrind", "--prefix", "pt", "--start-addr", "main", "--",
    "./flows", "loops");
}
export const branches = input(() => ["report", flows()]);
export const intelPt = input(() => flows() && ["report", "pt"]);
