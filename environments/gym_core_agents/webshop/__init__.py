"""WebShop (Yao et al., 2022): its pages, actions and reward, on our catalogue or its own."""
