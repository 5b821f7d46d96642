"""Fails, naming them, if a JUnit report from CTest or pytest has tests that did not run."""

import sys
from xml.etree import ElementTree


def main(report: str) -> int:
    skipped = [
        case
        for case in ElementTree.parse(report).iter("testcase")
        if case.find("skipped") is not None or case.get("status") == "disabled"
    ]
    for case in skipped:
        print(f"{case.get('name')} was skipped, which is a failure in CI", file=sys.stderr)
    return 1 if skipped else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
