/* Counts the primes up to n, and compares the count with n / ln n. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words) {
    long n = count > 1 ? atol(words[1]) : 0, primes = 0;
    char *struck = n > 1 ? calloc(n + 1, 1) : NULL;
    if (!struck) return 1;
    for (long i = 2; i <= n; i++) {
        if (struck[i]) continue;
        primes++;
        for (long multiple = i * i; multiple <= n; multiple += i) struck[multiple] = 1;
    }
    printf("{\"primes\": %ld, \"ratio\": %.17g}\n", primes, primes * log(n) / n);
    return 0;
}
