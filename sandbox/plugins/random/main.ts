import { serve } from "../server";
import { random } from "./provider";

serve(random);
