"""Jobs that bring files into a project, and the preview that comes before them."""
