PARTS = 1.o 2.o 3.o 4.o 5.o 6.o

all: $(PARTS)
	@cksum $^ && rm $^

%.o:
	@echo 'int part_$*(int x) { return x * $*; }' | gcc -O2 -c -x c - -o $@
