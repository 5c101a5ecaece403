"""Plain versions of the kernels, to check them against."""


def occurs(pattern, sequence, gap):
    ends = [place for place, symbol in enumerate(sequence) if symbol == pattern[0]]
    for wanted in pattern[1:]:
        after = {place for end in ends for place in range(end + 1, end + gap + 2)}
        ends = [place for place in after if place < len(sequence) and sequence[place] == wanted]
    return bool(ends)
