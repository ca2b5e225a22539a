"""The strategies' names, for modules that must not import the numerical stack."""

STRATEGY_NAMES = ("s2-guided", "s2", "passive")
DEFAULT_STRATEGY = "s2-guided"
