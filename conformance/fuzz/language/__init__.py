"""What a program is, which programs are fair to compare, and how they are drawn."""
