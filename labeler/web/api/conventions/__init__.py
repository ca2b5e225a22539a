"""What every section of the API shares: fields, paging, errors and its description."""
