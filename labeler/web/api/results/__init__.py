"""Routes for what a project has found: estimates, exports and studies."""
