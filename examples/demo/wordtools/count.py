def unique_words(text):
    seen = set()
    unique = []
    for word in text.split():
        if word not in seen:
            seen.add(word)
            unique.append(word)
    return unique


def longest_word(text):
    return max(text.split(), key=len)


def shout(text):
    return text.upper() + "!"
