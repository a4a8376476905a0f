// a+b+a+: exactly three alternating blocks.
alphabet "a" "b"
// Each line holds inside the block of that number, and in later blocks of the same letter.
second = "b" && previously("a")
third = "a" && previously(second)
fourth = "b" && previously(third)
starts_with_a = historically("b" -> second)
out = starts_with_a && third && #fourth == 0
