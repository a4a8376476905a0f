// A cost limit with weights: a read costs 1, a write costs 3, and 20 may be spent after the login.
alphabet "login" "read" "write"
logged_in = previously("login")
spent = #"read" + 3 * #"write"
out = historically("login" || logged_in) && spent <= 20
