"""A module for each way of pressing keys. Each imports its own platform's libraries."""
