"""How good the answers are, and a manager's word on those that need one."""
