"""What is added around any policy: items that are down, late feedback, estimates and saving."""
