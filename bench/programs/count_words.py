"""An interpreter at work: counts the words and word pairs of a text file."""

import sys


def main(path: str) -> None:
    counts: dict[tuple[str, str], int] = {}
    previous = ""
    with open(path, encoding="ascii") as text:
        for line in text:
            for word in line.split():
                for key in (("", word), (previous[:2], word[:2])):
                    counts[key] = counts.get(key, 0) + 1
                previous = word
    print(len(counts), max(counts.values()))


if __name__ == "__main__":
    main(sys.argv[1])
