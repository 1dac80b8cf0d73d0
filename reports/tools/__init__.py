"""The programs that measure the figures in reports/ and in the manual."""
