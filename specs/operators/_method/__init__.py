"""How the laws are checked. Nothing here knows a particular operator, or a derivative of one."""
