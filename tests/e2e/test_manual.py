"""The manual's walkthroughs print what they show, and its links lead somewhere."""
import math
import re
import sys

import pytest

from harness import ROOT
from transcripts import Step, agrees, run_steps, steps_of

WALKTHROUGHS = sorted((ROOT / "docs" / "walkthroughs").glob("*.md"))
PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])


@pytest.mark.parametrize("page", [ROOT / "README.md", *WALKTHROUGHS], ids=lambda page: page.stem)
def test_commands_print_what_the_page_shows(work, page, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", "pocl.icd")
    monkeypatch.setenv("POCL_CACHE_DIR", str(work.path / "kernels"))
    steps = steps_of(page.read_text())
    outputs = run_steps(work, steps)
    assert len(outputs) == len(steps) > 1
    # Python's figures depend a little on the folder's name and on numpy's build, and much on its release.
    tolerance = 0.1 if page.stem == "profile-python" else 0
    if tolerance and sys.version_info[:2] != (3, 11):
        steps = [Step(step.command, "...") if "memloupe run" not in step.command else step for step in steps]
        tolerance = math.inf
    wrong = [f"$ {step.command}\n{printed}" for step, printed in zip(steps, outputs)
             if not agrees(step.output, printed, tolerance)]
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("shown, printed, tolerance, same", [
    ("240 B lost after 3 ms\n", "  240 B   lost after 1.2 s\n", 0, True),
    ("240 B lost\n", "248 B lost\n", 0, False),
    ("first\n...\nlast\n", "first\nsecond\nthird\nlast\n", 0, True),
    ("first\n...\n", "second\nfirst\n", 0, False),
    ("", "an error\n", 0, False),
    ("1.0 MiB in 1,000 calls\n", "990.0 KiB in 1,020 calls\n", 0.1, True),
    ("1.0 MiB in 1,000 calls\n", "1.0 KiB in 1,000 calls\n", 0.1, False),
    ("1.0 MiB in 1,000 calls\n", "1.0 MiB in 1,000 blocks\n", math.inf, False),
])
def test_the_comparison_tells_output_apart(shown, printed, tolerance, same):
    assert agrees(shown, printed, tolerance) == same


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)$", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    linked, broken = {ROOT / "README.md"}, []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose_of(page)):
            target = (page.parent / name).resolve() if name else page
            linked.add(target)
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
    assert set(PAGES) <= linked
