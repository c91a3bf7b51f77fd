"""An open device, and the ways to run plans on it: to judge them, and to time them."""
