import faulty


def misuse():
    for _ in range(50):
        faulty.lose_malloc()
        faulty.lose_buffer()
        faulty.lose_list()
        faulty.keep_reference(bytes(2000))
    capsules = [faulty.wrap() for _ in range(50)]
    faulty.cache({"kept": bytearray(999)})
    return len(capsules)


misuse()
held = [faulty.hold(bytes(3000)) for _ in range(50)]
