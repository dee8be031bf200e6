"""One module a page: its menus, and the work behind its requests."""
