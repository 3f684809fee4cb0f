// Command empty does nothing. The benchmark measures autoclaw's start-up beyond this one's.
package main

func main() {}
