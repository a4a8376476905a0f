// Contains a, b and c in this order, not necessarily adjacent.
alphabet "a" "b" "c"
ab = "b" && previously("a")
abc = "c" && previously(ab)
out = #abc >= 1
