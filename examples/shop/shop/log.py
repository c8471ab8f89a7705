def say(message):
    print(message)
