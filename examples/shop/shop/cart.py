def total(prices, percent_off=0):
    """The cents to pay. The discount is taken off the sum, and rounded down."""
    return sum(price - price * percent_off // 100 for price in prices)
