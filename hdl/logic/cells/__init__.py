"""What a cell library makes cheap or quick: its costs, and the best shapes for adder trees and selectors."""
