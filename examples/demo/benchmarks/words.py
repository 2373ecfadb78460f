from wordtools import count

TEXT = " ".join(f"word{number % 500}" for number in range(5000))


def time_unique_words():
    count.unique_words(TEXT)


def time_longest_word():
    count.longest_word(TEXT)
