// Stars are from 1 to 5. A new product has none. The page shows the result to one decimal place.
class Ratings {
    double average(int[] stars) {
        int sum = 0;
        for (int star : stars) {
            sum += star;
        }
        return sum / stars.length;
    }
}
