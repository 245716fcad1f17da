"""A crawl's settings: typed values, and the YAML files that they come from."""

from crawler.config.actions import Action
from crawler.config.load import load_config
from crawler.config.rules import Field, Rule
from crawler.config.schema import Config

__all__ = ["Action", "Config", "Field", "Rule", "load_config"]
