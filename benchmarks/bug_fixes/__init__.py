"""How many small bugs a real model fixes, with fleet and with mini-swe-agent."""
