"""Real servers on loopback, and the agent under test. The fixtures are in conftest.py."""
