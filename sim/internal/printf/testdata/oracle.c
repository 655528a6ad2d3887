// Reads lines of "STAR STAR VALUE FORMAT", and prints in hexadecimal what the C library makes of each.
// A format with one star takes the second.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifndef __GLIBC__
#error needs the GNU C library
#endif

#define FORMAT(value)                                                     \
  (stars == 2   ? snprintf(text, sizeof text, format, first, second, value) \
   : stars == 1 ? snprintf(text, sizeof text, format, second, value)        \
                : snprintf(text, sizeof text, format, value))

int main(void) {
  int first, second;
  uint64_t bits;
  char format[100], text[1000];
  while (scanf("%d %d %lx %99[^\n]", &first, &second, &bits, format) == 4) {
    int stars = 0;
    for (const char *c = format; *c; c++) stars += *c == '*';
    char kind = format[strlen(format) - 2];
    double number;
    memcpy(&number, &bits, sizeof number);
    const char *string = bits ? "na\xc3\xafve \xff" : NULL;
    int length = strchr("fFeEgGaA", kind) ? FORMAT(number) : kind == 's' ? FORMAT(string) : FORMAT(bits);
    for (int i = 0; i < length; i++) printf("%02x", (unsigned char)text[i]);
    putchar('\n');
  }
}
