"""What all routes share: how they are declared, their types, and the OpenAPI document."""
