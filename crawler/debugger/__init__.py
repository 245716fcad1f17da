"""`crawler debug`: shows what the rules extract from a page, in a panel on that page or as a text report."""
