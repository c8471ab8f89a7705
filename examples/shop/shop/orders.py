ORDERS = [
    {"id": 1, "customer": "Ada", "prices": [199, 199, 199]},
    {"id": 2, "customer": "Smith, Jones & Co", "prices": [1250]},
]
