"""The ways to choose a classifier, by name."""

RULES = {
    "agreement": "Best agreement with the completed labels",
    "validation": "Least error on the answered items",
    "topology": "Nearest boundary diagram",
    "ensemble": "Average of the topology and validation picks",
}
# The rule with the least test error in docs/method/reproduction.md.
RECOMMENDED = "agreement"
ESTIMATES = ("completed", "answered")
