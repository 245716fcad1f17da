"""The generated reference, the JSON Schema and the configs in the docs all agree with the code."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from crawler.config import load_config
from crawler.config.reference import documents

ROOT = Path(__file__).parents[2]
SEEDS = "seeds: [https://example.com/]\n"


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(documents()["config.schema.json"])
    validator_class = jsonschema.validators.validator_for(schema)
    validator_class.check_schema(schema)
    return validator_class(schema)


def test_the_generated_docs_are_current():
    assert {name: (ROOT / "docs" / name).read_text(encoding="utf-8") for name in documents()} == documents()


@pytest.mark.parametrize(
    "file", sorted([*ROOT.glob("configs/*.yaml"), *ROOT.glob("crawler/demo/*.yaml")]), ids=lambda file: file.stem
)
def test_the_schema_accepts_the_examples_and_no_unknown_key(validator, file):
    config = yaml.safe_load(file.read_text(encoding="utf-8"))
    validator.validate(config)
    with pytest.raises(jsonschema.ValidationError):
        validator.validate(config | {"scope": {"max_page": 1}})


def test_every_config_in_the_docs_loads(tmp_path):
    pages = (page.read_text(encoding="utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    blocks = [block for page in pages for block in re.findall(r"(?s)```yaml\n(.*?)```", page)]
    for block in blocks:
        (tmp_path / "a.yaml").write_text(block if "seeds:" in block else SEEDS + block, encoding="utf-8")
        assert load_config(tmp_path / "a.yaml").seeds
    assert blocks
