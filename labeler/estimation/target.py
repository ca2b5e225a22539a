"""The default target, for modules that must not import the numerical stack."""

DEFAULT_TARGET_ACCURACY = 0.95
