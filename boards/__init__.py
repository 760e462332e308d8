"""Synthesis, board designs and the host side of their serial link."""
