"""The files of other programs: Label Studio, doccano and reference managers."""
