"""Reading items: as people see them, with their labels and their past."""
