"""Documents: PDF, text, Markdown and HTML files."""
