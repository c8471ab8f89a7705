import unittest

from shop.cart import total


class TotalTest(unittest.TestCase):
    def test_adds_up(self):
        self.assertEqual(total([199, 1]), 200)

    def test_takes_a_discount(self):
        self.assertEqual(total([1000], percent_off=10), 900)
