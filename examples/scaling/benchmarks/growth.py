import orders


class Orders:
    params = (20, 200, 2000)
    param_names = ("n",)

    def setup(self, n):
        self.numbers = list(range(n))

    def time_without_repeats(self, n):
        orders.without_repeats(self.numbers)
