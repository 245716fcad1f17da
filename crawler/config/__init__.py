"""A crawl's settings as typed values, and the code that reads them from YAML files."""

from crawler.config.actions import Action
from crawler.config.load import load_config
from crawler.config.rules import Field, Rule
from crawler.config.schema import Config

__all__ = ["Action", "Config", "Field", "Rule", "load_config"]
