"""Every example in the manual runs, and its links and its table of methods are true."""

import re
from pathlib import Path

import pytest

from zoo.inference import METHODS
from zoo.models import MODELS

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    *(
        page
        for part in ("docs", "inference", "models")
        for page in sorted((ROOT / part).glob("*.md"))
    ),
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page(page, tmp_path, monkeypatch):
    text, names = page.read_text(encoding="utf-8"), {"__name__": "example"}
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", text, flags=re.DOTALL):
        exec(compile(example, page, "exec"), names)


@pytest.mark.parametrize("model", MODELS)
def test_the_readme_lists_each_models_methods(model):
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    [row] = [line for line in text.splitlines() if line.startswith(f"| [`{model.__name__}`]")]
    listed = [word for word in re.findall(r"\w+", row.split("|")[-2]) if word in METHODS]
    assert tuple(listed) == model.methods
