"""Spreadsheets: xlsx, and the xls, xlsb and ods that the same library reads."""
