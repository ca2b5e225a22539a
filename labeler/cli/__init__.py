"""The command line. Commands import the numerical stack inside their bodies."""
