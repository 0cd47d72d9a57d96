"""The manual's links lead somewhere, and the README leads to every page."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors(page):
    """The names that GitHub gives to the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link within the repository."""
    for link in re.findall(r"\]\((\S+?)\)", re.sub("`[^`]*`", "", prose(page))):
        name, _, anchor = link.partition("#")
        if "://" not in name:
            yield (page.parent / name).resolve() if name else page, anchor


class Manual(unittest.TestCase):
    def test_links_and_anchors_resolve(self):
        broken = [
            f"{page.name}: {target.name}#{anchor}"
            for page in (README, *PAGES)
            for target, anchor in links(page)
            if not target.exists() or (anchor and anchor not in anchors(target))
        ]
        self.assertEqual(broken, [])

    def test_the_readme_links_to_every_page(self):
        self.assertTrue(PAGES)
        self.assertEqual(set(PAGES) - {target for target, _ in links(README)}, set())
