"""Writing rules: a panel on the page, a picker, and a first config. Values come from `crawler.rules`."""
