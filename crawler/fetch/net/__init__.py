"""How requests reach a site: proxies, and the guard against private addresses."""
